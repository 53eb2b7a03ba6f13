"""What MMSegmentation and MMDetection share: configs, scripts, dataset classes, and how to edit them."""
