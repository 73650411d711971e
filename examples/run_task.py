"""Runs one task: python3 run_task.py "put the red ball in the box" [STRATEGY [SECONDS]]. Ctrl-C cancels it."""

import sys

import rclpy
from rclpy.action import ActionClient
from rclpy.signals import SignalHandlerOptions

from autohorizon_ros.action import RunTask


def main(prompt: str, strategy: str = "", seconds: str = "10") -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that the node outlives Ctrl-C, and can cancel
    node = rclpy.create_node("task_client")
    client = ActionClient(node, RunTask, "run_task")
    if not client.wait_for_server(30):
        sys.exit("nothing offers run_task")

    def show(message: RunTask.Impl.FeedbackMessage) -> None:
        news = message.feedback
        print(f"{news.elapsed:5.1f} s  {news.state}  horizon {news.execution_steps}  {news.latency * 1000:.0f} ms")

    sent = client.send_goal_async(RunTask.Goal(prompt=prompt, strategy=strategy, time_limit=float(seconds)), show)
    rclpy.spin_until_future_complete(node, sent)
    if not sent.result().accepted:
        sys.exit("another task is running")
    done = sent.result().get_result_async()
    try:
        rclpy.spin_until_future_complete(node, done)
    except KeyboardInterrupt:
        sent.result().cancel_goal_async()
        rclpy.spin_until_future_complete(node, done)
    result = done.result().result
    print(result.outcome, result.message, dict(zip(result.metric_names, result.metric_values, strict=True)))


if __name__ == "__main__":
    main(*rclpy.utilities.remove_ros_args(sys.argv)[1:])
