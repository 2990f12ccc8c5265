"""Name a time zone, whichever library's object it is."""

from datetime import timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_MINUTE = timedelta(minutes=1)


def zone_name(zone: tzinfo | None) -> str | None:
    """Text that pandas reads as the same zone on any machine, if there is any.

    `str(zone)` is not that: a fixed offset may be called "CET", which is also the name of a zone
    with summer time.
    """
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None and not offset % _MINUTE:
        hours, minutes = divmod(abs(offset) // _MINUTE, 60)
        sign = "-" if offset < timedelta(0) else "+"
        return f"UTC{sign}{hours:02}:{minutes:02}" if offset else "UTC"
    # zoneinfo, pytz and dateutil each keep the name in a place of their own.
    for attribute in ("key", "zone", "_filename"):
        if isinstance(name := getattr(zone, attribute, None), str):
            try:
                return ZoneInfo(name.rpartition("zoneinfo/")[2]).key
            except (ZoneInfoNotFoundError, ValueError, OSError):
                return None
    return None
