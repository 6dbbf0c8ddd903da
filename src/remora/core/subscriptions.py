"""Subscriptions as `SubscriptionRegistry` takes and gives them."""

from remora.registry.tables.subscriptions import Subscription, SubscriptionPattern

__all__ = ["Subscription", "SubscriptionPattern"]
