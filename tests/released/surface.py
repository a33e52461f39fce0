"""The public names, signatures and flags, as plain data.

`surface-COMMIT.json` is what this prints with that commit on the path:
python -m tests.released.surface COMMIT
"""

import enum
import inspect
import json
import pkgutil
import sys

import typer

try:
    from batman_cli.commands import app
except ImportError:  # where 70785be has it
    from batman_cli.main import app

# What the manual and the examples of each release name.
DOCUMENTED = {}
DOCUMENTED["70785be"] = {
    "batman_env": "Agent Batch Board Game IllegalActionError InputError Outcome Result Rules View "
    "load_agent",
    "batman_env.batman_v0": "env raw_env",
    "batman_env.errors": "AgentError RulesWarning",
    "batman_env.files": "write_json",
    "batman_env.agents.agent_file": "save_agent_file",
    "batman_env.agents.network": "Mlp",
    "batman_env.envs.single": "SingleAgentEnv",
    "batman_env.envs.vector": "SingleAgentVectorEnv",
    "batman_env.envs.openspiel": "BatmanGame BatmanState",
    "batman_env.evaluation": "Estimate Evaluation Rating Tournament evaluate tournament",
    "batman_env.evaluation.report": "write_report",
    "batman_env.render.svg": "draw_board_svg draw_svg",
    "batman_training": "make_vec_env",
    "batman_training.settings": "Settings",
    "batman_training.trainer": "train",
}
DOCUMENTED["686b1a4"] = {
    "batman_env": "Agent AgentError Batch Board Form Game IllegalActionError InputError "
    "Outcome Position Result Rules RulesWarning Step View load_agent "
    "returns_by_seat save_agent",
    "batman_env.batman_v1": "SPACE_FACTS batch env parallel_env raw_env",
    "batman_env.batman_v0": "env raw_env",
    "batman_env.envs.single": "SingleAgentEnvV1 SingleAgentEnv",
    "batman_env.envs.vector": "SingleAgentVectorEnvV1 SingleAgentVectorEnv",
    "batman_env.envs.openspiel": "BatmanGame BatmanState",
    "batman_env.evaluation": "Estimate Evaluation Rating Tournament evaluate tournament",
    "batman_env.evaluation.report": "write_report",
    "batman_env.review": "CAVEAT Decision PlayerTotals Review review",
    "batman_env.render.svg": "draw_svg draw_board_svg",
    "batman_env.files": "write_json",
    "batman_training": "Progress Settings Trained make_vec_env train",
}
NEVER_DOCUMENTED = {"70785be": (), "686b1a4": ("tables", "on")}
# Only the engine could make a view.
NOT_CALLED = ("batman_env:View", "batman_env:Agent", "batman_env:Outcome", "batman_env:Position")


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in found
    ]


def our_members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("batman_")]
    return sorted({name for base in ours for name in vars(base) if not name.startswith("_")})


def names(commit):
    found = {}
    for module, listed in DOCUMENTED[commit].items():
        for reference in (f"{module}:{name}" for name in listed.split()):
            thing = pkgutil.resolve_name(reference)
            found[reference] = None if reference in NOT_CALLED else parameters(thing)
            for name in our_members(thing) if inspect.isclass(thing) else ():
                if name in NEVER_DOCUMENTED[commit]:
                    continue
                member = getattr(thing, name)
                called = inspect.isroutine(member) and not isinstance(thing, enum.EnumType)
                called &= not inspect.ismethoddescriptor(member)
                found[f"{reference}.{name}"] = parameters(member) if called else None
    return found


def flags():
    return {
        f"{name} {flag}": [each.required, each.multiple, repr(each.default)]
        for name, command in typer.main.get_command(app).commands.items()
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
    }


if __name__ == "__main__":
    parts = {"names": names(sys.argv[1]), "flags": flags()}
    lines = {
        part: ",\n".join(f" {json.dumps(name)}: {json.dumps(facts)}" for name, facts in all.items())
        for part, all in parts.items()
    }
    print("{" + ",\n".join(f'"{part}": {{\n{text}\n}}' for part, text in lines.items()) + "}")
