"""Progress on a clock that moves only when a test says so."""

from contextlib import contextmanager

from local_agents.progress.reporting import monitored


class Watch:
    """`frames` has the statuses of every tick, which also go to `display`."""

    def __init__(self, display):
        self.now, self.frames, self._display, self.monitor = 0.0, [], display, None

    def __call__(self, elapsed, statuses):
        self.frames.append(statuses)
        self._display(elapsed, statuses)

    def after(self, seconds):
        """Each work's figures, by its name."""
        self.now += seconds
        self.monitor.tick()
        return {each.name: each.figures for each in self.frames[-1]}


@contextmanager
def watching(display=lambda *_: None):
    watch = Watch(display)
    with monitored(watch, lambda: watch.now, every=None) as watch.monitor:
        yield watch


@contextmanager
def finished_works():
    """The last status of each work that ends inside it, by name."""
    found = {}
    with watching() as watch:
        end = watch.monitor.end

        def note(work):
            found[work.name] = work.status(1)
            end(work)

        watch.monitor.end = note
        yield found
