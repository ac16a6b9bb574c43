"""Line diffs of files, as the timeline, Compare and a preview draw them."""
