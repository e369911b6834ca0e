"""MMCL-PAD: PAD-guided contrastive learning and fusion over audio, EGG and EMA."""
