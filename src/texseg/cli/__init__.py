"""The ``texseg`` command. Each subcommand has a module of its name."""

from collections.abc import Sequence

import click

import texseg
from texseg.cli._errors import USER_ERRORS, report
from texseg.cli._fit import fit
from texseg.cli._score import score
from texseg.cli._segment import segment
from texseg.cli._synth import synth


@click.group(
    commands=[segment, fit, score, synth],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(texseg.__version__, message="texseg %(version)s")
def texseg_command() -> None:
    """Split images into regions of like texture.

    \b
    Examples:
      texseg segment photo.png --overlay overlay.png
      texseg fit a.tif b.tif --seeds a_marks.png b_marks.png -o steel.model
      texseg segment scans/ --model steel.model -o labels/ --table areas.csv
      texseg score labels/c_labels.tif c_truth.png
    """


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 1 for a failure, 2 for wrong usage."""
    try:
        return texseg_command.main(arguments, "texseg", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.Abort:
        click.echo("texseg: interrupted", err=True)
        return 130
    except (click.ClickException, *USER_ERRORS) as error:
        report(error)
        return getattr(error, "exit_code", 1)
