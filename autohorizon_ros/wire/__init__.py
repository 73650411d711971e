"""Policies over websockets: our server, and clients for it, for openpi's and for XPolicyLab's."""
