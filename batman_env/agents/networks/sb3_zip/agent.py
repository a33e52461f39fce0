"""A network agent that reads any form."""

from typing import Any

import numpy as np

from batman_env.agents.networks import network
from batman_env.forms.form import Form
from batman_env.game.game import View
from batman_env.game.rules import Rules


class NetworkAgent(network.NetworkAgent):
    def __init__(self, *arguments: Any, form: Form, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.form = form

    def check_rules(self, rules: Rules) -> None:
        if self.form.version == 0 or self.rules is None or self.rules.board != rules.board:
            super().check_rules(rules)
        else:
            self._checked = rules
            self._warn_of_differences(self.rules, rules)

    def act(self, view: View) -> int:
        return view.move_for(self.form, super().act(view))

    def action_probabilities(self, view: View) -> np.ndarray:
        own, chances = super().action_probabilities(view), np.zeros(view.rules.num_actions)
        for action in own.nonzero()[0]:
            chances[view.move_for(self.form, action)] += own[action]
        return chances

    def _read(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        super()._read(view)
        observation, mask = view.observe(self.form)
        return observation[None], mask[None]
