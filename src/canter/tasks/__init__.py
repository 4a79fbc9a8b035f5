"""What a robot is asked to do: its reset, observation, reward, termination and preset."""
