"""What a comparison should show. `subject` is the first contender unless it is named."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    wording: str
    bound: float
    is_ceiling: bool
    of: str
    subject: str | None
    peer: str | None = None
    inverted: bool = False
    always: bool = False

    def measure(self, medians):
        """The figure to set against the bound, or None if a contender did not run."""
        names = [self.subject or next(iter(medians)), *([self.peer] if self.peer else [])]
        if not all(medians[name] for name in names):
            return None
        values = [medians[name][self.of] for name in names]
        if self.peer is None:
            return values[0]
        top, bottom = reversed(values) if self.inverted else values
        return top / bottom if bottom else float("inf")

    def applies(self, medians):
        """A job of under a second has no target for its time, unless `always` says so."""
        seconds = medians[self.subject or next(iter(medians))]["seconds"]
        return self.always or self.of != "seconds" or seconds >= 1

    def is_met(self, figure):
        return figure <= self.bound if self.is_ceiling else figure >= self.bound


def faster(peer, times, *, subject=None):
    """The peer takes at least `times` as long."""
    wording = f"At least {times:g}x as fast as {peer}"
    return Target(wording, times, False, "seconds", subject, peer, inverted=True)


def within(peer, times, *, of="seconds", subject=None, always=False):
    """The time, or another quantity, is at most `times` the peer's."""
    wording = f"At most {times:g}x the {_noun(of)} of {peer}"
    return Target(wording, times, True, of, subject, peer, always=always)


def at_least(peer, times, *, of="score", subject=None):
    """The score, or another quantity, is at least `times` the peer's."""
    return Target(f"At least {times:g}x the {_noun(of)} of {peer}", times, False, of, subject, peer)


def under(limit, *, of="seconds", subject=None):
    """A quantity is at most `limit`."""
    return Target(f"At most {limit:g} {of}", limit, True, of, subject)


def _noun(quantity):
    return {"seconds": "time", "MB": "memory"}.get(quantity, quantity)
