"""The engines of `mlp`: multilayer perceptrons, whose weights are plain arrays."""
