"""Files to pixels, and transforms of pixels that keep their inverse."""
