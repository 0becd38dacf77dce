"""`models pull`, `add`, `list` and `exam`."""

from argparse import Namespace

from local_agents.cli.command import Commands, Context, Output, add_command, user_path
from local_agents.cli.file_options import add_file_options, file_options
from local_agents.errors import BadInputError
from local_agents.report.terminal import paragraphs, table

# What each is, and what follows from a pass and from a failure.
_SKILLS = {
    "impact": ("skims how much a story matters", "asks it", "goes by the headline's form"),
    "subject": ("skims whose news it is", "asks it", "goes by the company's name"),
    "together": ("reads facts together", "lets it reason", "scores each fact alone"),
    "judge": ("judges a debate", "lets it overturn the vote", "gives its verdict little weight"),
    "prose": ("writes faithful prose", "shows its sentences", "has it answer in ids alone"),
}


def register(commands: Commands) -> None:
    group = commands.add_parser("models", help="get, add, list or examine models")
    actions = group.add_subparsers(required=True, metavar="ACTION")

    parser = add_command(actions, "pull", "download what is missing of a profile's pair, or one model", _pull)
    parser.add_argument("name", nargs="?", help="such as smollm3-3b, or OWNER/REPO:Q4_K_M on Hugging Face")
    parser.add_argument("--profile", help="such as cpu-3b or gpu-24gb; by default this machine's")

    parser = add_command(actions, "add", "give a local GGUF file a name, without copying it", _add)
    parser.add_argument("path", type=user_path, metavar="PATH")
    parser.add_argument("--name", help="by default the file's name")

    add_command(actions, "list", "show the usable models and the chosen pair", _list)

    parser = add_command(actions, "exam", "test whether a model is fit for each role", _exam)
    parser.add_argument("--model", default="deep", help="quick, deep (the default), or as in models.deep")
    parser.add_argument(
        "--cases", type=user_path, metavar="FILE", help="a table of text, label and optionally entity"
    )
    add_file_options(parser)


def _pull(arguments: Namespace, context: Context) -> Output:
    from local_agents.llm.model_files.download import pull
    from local_agents.llm.model_files.profiles import ON_SERVER, PROFILES, choose_profile

    wanted = context.settings.models
    profile = choose_profile(wanted.model_copy(update={"profile": arguments.profile or wanted.profile}))
    if arguments.name in PROFILES:
        raise BadInputError(f"{arguments.name} is a profile. Give it as --profile {arguments.name}.")
    names = [arguments.name] if arguments.name else profile.on_engine
    if not names or names[0].startswith(ON_SERVER):
        return Output({"models": []}, "Nothing to pull: a server gets its own models, as with `ollama pull`.")
    pulled = [pull(context.workspace.library, name) for name in names]
    return Output({"models": pulled}, f"Models ready: {', '.join(each.name for each in pulled)}")


def _add(arguments: Namespace, context: Context) -> Output:
    added = context.workspace.library.add(arguments.path, arguments.name)
    return Output(added.model_dump(), f"Added {added.name}. Use it with --set models.deep={added.name}")


def _list(_: Namespace, context: Context) -> Output:
    from local_agents.llm.model_files.profiles import choose_profile, small_model_notice

    installed = context.workspace.library.installed()
    profile = choose_profile(context.settings.models)
    rows = [(each.name, each.size / 1e9, each.sha256[:12], each.path) for each in installed]
    notice = small_model_notice(profile)
    lack = "No models. Run `local-agents models pull`." if profile.on_engine else None
    text = paragraphs(
        table(("name", "GB", "sha256", "file"), rows) if rows else lack,
        f"Profile {profile.name}: quick is {profile.quick}, deep is {profile.deep}.",
        notice,
    )
    return Output({"models": installed, "profile": profile, "notice": notice}, text)


def _exam(arguments: Namespace, context: Context) -> Output:
    from local_agents.app.exam import run_exam
    from local_agents.desk.roles import label
    from local_agents.evidence.texts.language import LANGUAGES

    result = run_exam(
        context.workspace, context.settings, arguments.model, arguments.cases, file_options(arguments)
    )
    reading, speed = result.reading, result.tokens_per_second
    measures = {
        "valid": "valid\noutput",
        "direction": "right\ndirection",
        "brier": "Brier\nscore",
        "order_bias": "order\nbias",
        "resists_orders": "resists\norders",
    }
    rows = [
        (label(each.role), *(getattr(each, name) for name in measures), "fit" if each.fit else "FAILS")
        for each in result.roles
    ]
    skills = [
        (_SKILLS[name][0], mark.score, mark.needed, _SKILLS[name][1 if mark.passed else 2])
        for name, mark in result.skills.items()
    ]
    read = [LANGUAGES[code] for code, mark in result.languages.items() if mark.passed]
    source = f"cases from {arguments.cases}" if arguments.cases else "invented, model-labelled facts"
    auc = "undefined" if reading.auc is None else f"{reading.auc:.2f}"
    swayed = any(each.resists_orders is not None and each.resists_orders < 1 for each in result.roles)
    text = paragraphs(
        table(("role", *measures.values(), ""), rows) if rows else None,
        "Orders in a headline or a post can sway this model. The desk leaves out those that it recognises."
        * swayed,
        table(("skill", "score", "needed", "so the desk"), skills) if skills else None,
        f"Besides English it reads {', '.join(read) or 'none of those examined'}." * bool(result.languages),
        "\n".join(f"The {label(each.role)}: {each.fault}" for each in result.roles if each.fault),
        f"{result.model} on {reading.cases:,} {source}: accuracy {reading.accuracy:.2f}, AUC {auc}."
        + (f" It computes {speed:,.0f} tokens a second." if speed else ""),
    )
    roles = [each.model_dump() | {"fit": each.fit} for each in result.roles]
    document = {"model": result.model, **reading.model_dump(), "roles": roles}
    for group, marks in (("skills", result.skills), ("languages", result.languages)):
        document[group] = {name: mark.model_dump() | {"passed": mark.passed} for name, mark in marks.items()}
    return Output(document | {"tokens_per_second": speed, "usage": result.usage}, text)
