"""`autohorizon urdf`."""

from autohorizon_ros.commands import Options, Outcome
from autohorizon_ros.errors import InputError
from autohorizon_ros.settings.arguments import Arguments
from autohorizon_ros.settings.station import StationSettings
from autohorizon_ros.station.urdf import urdf_of


def main(options: Options) -> Outcome:
    file = Arguments.parse(options, "options").station
    if not (station := StationSettings.read(file)).arms:
        raise InputError(f"{file} needs `arms`, which say where they stand")
    return Outcome(text := urdf_of(station), {"urdf": text})
