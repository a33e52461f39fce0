"""Training value networks: the shipped value, `master`, and the responses of `batman exploit`.

`python -m batman_training.value CONFIG --out FILE` trains what a recipe describes.
"""
