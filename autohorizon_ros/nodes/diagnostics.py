"""Between findings and diagnostic_msgs."""

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from autohorizon_ros.control.checks import Finding
from autohorizon_ros.nodes.base import Shell
from autohorizon_ros.nodes.messages import stamp_of


def diagnostics_of(node: Shell, findings: Iterable[Finding]) -> DiagnosticArray:
    """Each name begins with the node's, since all namespaces share /diagnostics."""
    statuses = [
        DiagnosticStatus(
            level=DiagnosticStatus.ERROR if remedy else DiagnosticStatus.OK,
            name=f"{node.get_fully_qualified_name()}: {name}",
            message=text,
            hardware_id=node.get_namespace(),
            values=[KeyValue(key="remedy", value=remedy)] if remedy else [],
        )
        for name, text, remedy in findings
    ]
    return DiagnosticArray(header=Header(stamp=stamp_of(node.now())), status=statuses)


def findings_of(message: DiagnosticArray, node: str = "") -> list[Finding]:
    """Those from the `node` of this full name, or all."""
    named = [(*status.name.partition(": ")[::2], status) for status in message.status]
    return [
        Finding(name, status.message, "".join(pair.value for pair in status.values))
        for source, name, status in named
        if node in ("", source)
    ]
