"""What is measured of an image or a text beside its vector: plain properties, and a signature that finds its copies."""
