"""Operators for inference engines, on NumPy arrays, PyTorch tensors and anything else with DLPack."""
