"""Python files and notebooks as text and syntax: parsing them, pointing into them and editing them."""
