"""What a recipe is built from: its config, its examples, the training loop, saved weights."""
