"""The tasks of the InfoGAIL paper (Li, Song and Ermon 2017). Importing this registers them with Gymnasium."""

import gymnasium

gymnasium.register("IfoCircles-v0", "ifo.envs.circles:CirclesEnv", max_episode_steps=100)
gymnasium.register("IfoPass-v0", "ifo.envs.driving:DrivingEnv", max_episode_steps=50, kwargs={"course": "pass"})
gymnasium.register("IfoBend-v0", "ifo.envs.driving:DrivingEnv", max_episode_steps=50, kwargs={"course": "bend"})
