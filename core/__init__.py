"""The class-space contract, its rules, readers and repairs. Nothing here knows a framework."""
