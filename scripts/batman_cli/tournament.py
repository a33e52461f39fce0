def tournament() -> None:
    raise NotImplementedError
