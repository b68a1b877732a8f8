"""The pose encoder: find keypoints in each frame, fit the skeleton, and measure travel over the ground."""
