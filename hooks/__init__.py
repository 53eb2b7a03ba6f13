"""What a training process imports. Nothing else in the package imports torch or a framework."""
