"""The commands that grow a suite, run in this process, and a shop's runs to try them on."""

import json

from typer.testing import CliRunner

from gatejudge.cli.main import build_app

from support.traces import assistant, call, trace, user

LOOK = call("get_order", {"id": "ord-7"}, output={"id": "ord-7", "total": 20})
POLICY = call("get_policy", {"topic": "returns"}, output="30 days")
REFUND = call("refund", {"id": "ord-7", "amount": 20}, output="refunded")


def shop(*events, **fields):
    return trace(user("ord-7 arrived broken"), *events, assistant("Done."), **fields)


def command(*args, exit_code=0):
    done = CliRunner().invoke(build_app(), list(map(str, args)), catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return done


def results(*args):
    """Run a suite or check a case, and return the results."""
    done = CliRunner().invoke(build_app(), [*map(str, args), "--json", "-"], catch_exceptions=False)
    assert done.exit_code != 2, done.output
    return json.loads(done.stdout)["results"]
