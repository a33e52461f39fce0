"""Agents as users write them."""

import os
import random

import numpy as np


class Staller:
    def act(self, view):
        moving = view.phase == "move"
        return view.positions[view.player] if moving else view.rules.no


class Dicer:
    def __init__(self, seed):
        self.luck = random.Random(seed)

    def act(self, view):
        return self.luck.choice(np.flatnonzero(view.action_mask).tolist())


class Crasher(Dicer):
    def act(self, view):
        if view.turns >= 5:
            raise RuntimeError("out of ideas")
        return super().act(view)


class Cheat:
    def act(self, view):
        return int(np.flatnonzero(view.action_mask == 0)[0])


class Chatterer(Dicer):
    def act(self, view):
        print("thinking")
        return super().act(view)


class Quitter:
    def act(self, view):
        os._exit(1)
