"""One small example project per framework, each with a fault for `adapt demo` to find."""
