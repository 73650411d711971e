"""What ROS accepts as a name."""

from typing import Annotated

from pydantic import Field

NAME = r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*"
Topic = Annotated[str, Field(pattern=rf"^/?{NAME}(/{NAME})*$", max_length=200)]
