export interface Projection {
  name: string;
}
