"""pith beside the real Pi, on one scripted model. Run it with `make benchmark`."""
