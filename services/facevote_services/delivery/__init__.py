"""Delivery of events to MQTT and webhooks. It runs in the hub, each destination at its own pace."""
