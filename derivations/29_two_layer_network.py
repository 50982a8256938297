"""Backpropagation through a two-layer network."""

import derive

network = derive.grad(
    "h = relu(W_1 x + b_1); p = softmax(W_2 h + b_2); -y^T log(p)",
    wrt="W_1, b_1, W_2, b_2",
    assume="x in R^d, W_1 in R^(m x d), b_1 in R^m, W_2 in R^(k x m), b_2 in R^k, y in R^k, 1^T y = 1",
)
network.title = "Backpropagation through a two-layer network"
