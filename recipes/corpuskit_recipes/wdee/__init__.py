"""WDEE: an emotion embedding of WavLM frames in context, classified by a ResNet."""
