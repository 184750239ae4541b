"""Running a plan over its inputs."""
