"""The display node: the station's URDF, the grippers' planned paths, and the attention map."""

import os

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header, String
from visualization_msgs.msg import Marker, MarkerArray

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.analysis.attention import attention_levels
from autohorizon_ros.control.strategies import Fixed, Strategy
from autohorizon_ros.graph.process import POLICY_NICENESS
from autohorizon_ros.nodes.base import CONVERSATION, LATCHED, Shell
from autohorizon_ros.nodes.messages import stamp_of
from autohorizon_ros.nodes.pictures import image_of
from autohorizon_ros.station.kinematics import Kinematics
from autohorizon_ros.station.urdf import FRAME, urdf_of

# Colour, and width in metres.
STYLES = {"trusted": (ColorRGBA(g=0.8, b=0.3, a=1.0), 0.008), "rest": (ColorRGBA(r=0.6, g=0.6, b=0.6, a=0.7), 0.003)}
FORWARD, BACKWARD = (255, 80, 0), (0, 170, 255)
PICTURE_SIZE = 400  # pixels, about
POINTER_WIDTH = 4  # pixels; RViz drops a thinner line when it shrinks the picture


class Display(Shell):
    def __init__(self) -> None:
        super().__init__()
        os.nice(POLICY_NICENESS)
        self._station, self._kinematics = self.station(), Kinematics()
        self._fixed_steps = 0
        self.create_publisher(String, topics.DESCRIPTION, LATCHED).publish(String(data=urdf_of(self._station)))
        self._paths = self.create_publisher(MarkerArray, topics.PATHS, 1)
        self._attention = self.create_publisher(Image, topics.ATTENTION, 1)
        self.create_subscription(msg.ChunkRequest, topics.REQUEST, self._on_request, CONVERSATION)
        self.create_subscription(msg.ActionChunk, topics.CHUNK, self._on_chunk, CONVERSATION)

    def _on_request(self, request: msg.ChunkRequest) -> None:
        trust = Strategy.parse(request.strategy).trust
        self._fixed_steps = trust.steps if isinstance(trust, Fixed) else 0

    def _on_chunk(self, chunk: msg.ActionChunk) -> None:
        if chunk.joints != len(self._station.joints) or not 0 < len(chunk.actions) == chunk.rows * chunk.joints:
            return  # the executor says what is wrong with it
        if self._paths.get_subscription_count() and np.isfinite(chunk.actions).all():
            self._paths.publish(MarkerArray(markers=self._markers(chunk)))
        if self._attention.get_subscription_count() and len(chunk.attention) == chunk.rows**2:
            self._attention.publish(image_of(_picture(chunk), Header(stamp=stamp_of(self.now()))))

    def _markers(self, chunk: msg.ActionChunk) -> list[Marker]:
        rows, markers = np.reshape(chunk.actions, (chunk.rows, -1)), []
        trusted = chunk.horizon.execution_steps or self._fixed_steps or chunk.rows
        for index, arm in enumerate(self._station.arms.values()):
            points = self._kinematics.grasp_points(arm, rows[:, self._station.columns(arm.joints)])
            for name, part in (("trusted", points[:trusted]), ("rest", points[trusted - 1 :])):
                marker = Marker(header=Header(frame_id=FRAME), ns=name, id=index, type=Marker.LINE_STRIP)
                marker.color, marker.scale.x = STYLES[name]
                marker.points = [Point(x=x, y=y, z=z) for x, y, z in part.tolist()]
                marker.action = Marker.ADD if len(part) > 1 else Marker.DELETE
                markers.append(marker)
        return markers


def _picture(chunk: msg.ActionChunk) -> NDArray[np.uint8]:
    """Rows attend to columns. A line stands after the last key of each pointer."""
    zoom = max(PICTURE_SIZE // chunk.rows, 1)
    picture = attention_levels(chunk).repeat(zoom, axis=0).repeat(zoom, axis=1)[..., None].repeat(3, axis=2)
    for half, keys, colour in (
        (0, chunk.horizon.forward_horizon, FORWARD),
        (1, chunk.horizon.backward_horizon, BACKWARD),
    ):
        np.array_split(picture, 2)[half][:, max(keys * zoom - POINTER_WIDTH, 0) : keys * zoom] = colour
    return picture
