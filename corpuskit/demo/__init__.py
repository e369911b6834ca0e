"""A synthetic recording in the real file formats, for the demo and the tests."""
