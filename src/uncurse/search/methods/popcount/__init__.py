"""The scan for rows of bits, by counting the ones that they share."""
