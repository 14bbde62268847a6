"""Tables as they are: numbers, categories and missing cells."""
