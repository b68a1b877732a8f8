"""Flags to calls. Results go to standard output, and progress and errors to standard error."""

import errno
import json
import sys
from dataclasses import asdict

import tyro

import ifo
from ifo.errors import IfoError, suggestion
from ifo.options import VERBS
from ifo.report import text

DESCRIPTION = "Turn a folder of videos into a control policy. Add --json to any command for scripts."


def main() -> None:
    arguments = [argument for argument in sys.argv[1:] if argument != "--json"] or ["--help"]
    verb = arguments[0]
    try:
        if verb not in VERBS and not verb.startswith("-"):
            raise IfoError(f"There is no command {verb}.{suggestion(verb, VERBS)}")
        options = tyro.extras.subcommand_cli_from_dict(
            dict(VERBS),
            prog="ifo",
            description=DESCRIPTION,
            args=arguments,
            config=(tyro.conf.FlagCreatePairsOff,),
        )
        result = getattr(ifo, verb)(**asdict(options))
    except (IfoError, OSError) as error:
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        sys.exit(f"ifo: {error}" + ". Make room, and run the same command again." * full)
    except KeyboardInterrupt:
        print(
            "ifo: interrupted." + " The same command resumes." * (verb in ("train", "compare", "expert")),
            file=sys.stderr,
        )
        sys.exit(130)
    print(json.dumps(result, indent=1) if "--json" in sys.argv else text.BY_VERB[verb](result))
