"""Model turns on other machines, through DBOS queues. Only `queue_client` and `worker` load DBOS."""
