package guardian

func shedCode() {}
