"""Python imports this as it starts, since its folder is on PYTHONPATH. It hides any other, so it runs that too."""

import os
import sys


def start() -> None:
    folder = os.path.dirname(__file__)
    try:
        import gpuwhy_agent

        gpuwhy_agent.start()
    except Exception as error:
        sys.stderr.write("gpuwhy: the agent did not start, so no action is applied: " + repr(error) + "\n")
    sys.path[:] = [path for path in sys.path if path != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


start()
