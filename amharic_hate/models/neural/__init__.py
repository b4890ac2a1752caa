"""Neural models. They import Keras and PyTorch lazily, so the registry loads without either."""
