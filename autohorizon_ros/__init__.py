"""Adaptive action horizons for π0.5 policies on ROS 2."""

from pkgutil import extend_path

# In a checkout these sources hide the installed package, which holds the generated messages.
__path__ = extend_path(__path__, __name__)
