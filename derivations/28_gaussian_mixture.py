"""A Gaussian mixture by expectation maximisation."""

import derive

mixture = derive.em(
    "z_i ~ Categorical(pi); x_i ~ N(mu_{z_i}, sigma_{z_i}^2)",
    param=["pi in R^K", "mu in R^K", "sigma^2 in R^K"],
    latent="z",
)
mixture.title = "A Gaussian mixture by EM"
