"""Model turns on other machines, through DBOS queues. Only `courier` and `worker` load DBOS."""
