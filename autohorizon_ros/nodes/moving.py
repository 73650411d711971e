"""What the executor and the driver share: the emergency stop, a status, and a log that cannot hold them up."""

import sys
from concurrent.futures import ThreadPoolExecutor, wait

from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.logging import LoggingSeverity
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool

import autohorizon_ros.msg as msg
from autohorizon_ros import topics
from autohorizon_ros.errors import InputError
from autohorizon_ros.nodes.base import COMMANDS, CONVERSATION, LATCHED, Shell
from autohorizon_ros.nodes.messages import stamp_of


class Moving(Shell):
    def __init__(self, status_topic: str) -> None:
        super().__init__()
        self._console = ThreadPoolExecutor(1)
        self._button_pressed = False
        self._shown = ("", "")
        self._status = self.create_publisher(msg.ExecutorStatus, status_topic, LATCHED)
        # No one subscription matches every publisher, loses nothing, and finds a button pressed before we started.
        for qos in (COMMANDS, CONVERSATION, qos_profile_sensor_data):
            quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
            self.create_subscription(Bool, topics.EMERGENCY_STOP, self._on_button, qos, event_callbacks=quiet)

    @classmethod
    def ros_arguments(cls) -> list[str]:
        """rcl writes to the console and the disk in the caller's thread. /rosout does not wait, and stays on."""
        return ["--ros-args", "--disable-stdout-logs", "--disable-external-lib-logs"]

    def emergency_stop(self, cause: str) -> None:
        raise NotImplementedError

    def require_button_released(self) -> None:
        if self._button_pressed:
            topic = self.resolve_topic_name(topics.EMERGENCY_STOP)
            raise InputError(f"the emergency stop is still pressed: publish false on {topic} first")

    def show(self, state: str, cause: str) -> bool:
        """Publish the status if it has changed, and say whether it had."""
        if changed := (state, cause) != self._shown:
            self._shown = state, cause
            self._status.publish(msg.ExecutorStatus(stamp=stamp_of(self.now()), state=state, cause=cause))
        return changed

    def say(self, severity: LoggingSeverity, text: str) -> None:
        self._console.submit(print, f"[{severity.name}] [{self.get_name()}]: {text}", file=sys.stderr)
        # rclpy ties one severity to each line that logs.
        if severity is LoggingSeverity.ERROR:
            self.get_logger().error(text)
        elif severity is LoggingSeverity.WARN:
            self.get_logger().warning(text)
        else:
            self.get_logger().info(text)

    def close(self) -> None:
        self._status.wait_for_all_acked(Duration(seconds=0.5))
        wait([self._console.submit(sys.stderr.flush)], timeout=0.5)

    def _on_button(self, button: Bool) -> None:
        self._button_pressed = button.data
        if button.data:
            self.emergency_stop("the emergency stop was pressed")
