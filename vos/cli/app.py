"""`vos app`."""

import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

from vos.cli.console import say
from vos.cli.flags import Switch
from vos.core.settings.base import Device, Precision

SAMPLE = Path("demo", "sample")


def command(
    folder: Path | None = None,
    /,
    *,
    port: int | None = None,
    no_browser: Switch = False,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Mark, follow, count and review fruit in the browser.

    Parameters
    ----------
    folder
        The folder that holds your videos. Labels and results are saved in it. Without it, a sample is drawn.
    port
        The port to listen on. By default 8470, or any free one if that is taken.
    no_browser
        Only print the page's address.
    device
        auto, cpu, mps, cuda or cuda:N.
    precision
        auto uses bf16 only where the hardware is faster for it.
    """
    from vos.app.sample import draw_sample
    from vos.app.server import PageServer

    if folder is None:
        say(f"No folder was given, so here is a drawn sample, in {SAMPLE}.")
    server = PageServer(
        draw_sample(SAMPLE) if folder is None else folder.expanduser(), port, device=device, precision=precision
    )
    say(f"Open {server.url} in a browser. Ctrl+C ends the server.")
    if not no_browser:
        Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()  # Some browsers block until closed.
    with suppress(KeyboardInterrupt):
        server.run()
