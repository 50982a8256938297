"""From one relation, under every reading that the text leaves open, to a verdict and its explanation."""
