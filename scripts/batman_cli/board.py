def board() -> None:
    raise NotImplementedError
