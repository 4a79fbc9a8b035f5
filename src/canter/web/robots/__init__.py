"""Robots that users upload. Their models are untrusted, so the server itself never loads one."""
